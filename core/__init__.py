"""Greenroom's engine."""
