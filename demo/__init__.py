"""Syncs a small shop from a throwaway MariaDB into a throwaway ClickHouse."""
