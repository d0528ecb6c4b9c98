"""Demos that sync from a throwaway source into a throwaway ClickHouse."""
