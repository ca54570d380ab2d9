"""litellm in a child process, since importing it takes seconds of CPU and hundreds of megabytes."""
