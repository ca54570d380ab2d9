"""Rewrites the parts of a script that Monty would run differently from CPython. Every line keeps its number."""
