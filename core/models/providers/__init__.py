"""What Greenroom knows of providers: their addresses, keys, models and prices."""
