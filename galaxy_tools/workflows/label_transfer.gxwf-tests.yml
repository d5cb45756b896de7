- doc: Blood cells, with a label column whose name a shell or Galaxy could mangle
  job:
    Reference: {class: File, path: ../test-data/pbmc_reference.h5ad, filetype: h5ad}
    Label column: "donor's β-cell #1; $(id)"
    Queries:
      class: Collection
      collection_type: list
      elements:
        - {class: File, identifier: first, path: ../test-data/pbmc_query_1.h5ad, filetype: h5ad}
        - {class: File, identifier: second, path: ../test-data/pbmc_query_2.h5ad, filetype: h5ad}
  outputs:
    Markers:
      asserts:
        has_text_matching: {expression: '\nCD79A\tCD19\+ B\t'}
    Calls:
      element_tests:
        first:
          asserts:
            has_text_matching: {expression: '\nB1\tCD19\+ B\t'}
            has_n_lines: {n: 69}
        second:
          asserts:
            has_text_matching: {expression: '\nNK3\tCD56\+ NK\t'}
            has_n_lines: {n: 68}
    Annotated queries:
      element_tests:
        first:
          asserts:
            has_h5_keys: {keys: 'obs/markervote_label,obsm/X_umap'}
