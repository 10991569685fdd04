"""Sentences and their aspects: records, readers, the benchmark catalogue and splits."""
