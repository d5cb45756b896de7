name: markervote
owner: markervote
description: Marker-gene classifiers for bulk and single-cell expression profiles
long_description: |
  markervote learns marker genes from samples of known class, and classifies new ones by weighted
  voting, nearest neighbours or nearest centroid. Each call comes with a confidence and with the
  genes that decided it. It reads h5ad, tables and GenePattern's files.
type: unrestricted
categories:
  - Single Cell
  - Transcriptomics
  - Machine Learning
exclude:
  - server
  - tests
  - workflows
  - test-data/make.py
