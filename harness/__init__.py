"""What the tests, the benchmarks and the validation share: random cars, drives, logs and peers."""
