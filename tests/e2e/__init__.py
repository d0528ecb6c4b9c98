"""Runs the executable between real servers."""
