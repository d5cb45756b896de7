"""Measure markervote's accuracy beside its peers, and write the tables of docs/accuracy.md."""
