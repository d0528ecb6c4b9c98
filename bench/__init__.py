"""Times Tailrace beside its peers and the servers' own floor, from MySQL to ClickHouse."""
