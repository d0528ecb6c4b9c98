"""Real servers, independent clients and a runner for the tests, the demo and the benchmark."""
