import logging

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse


@pytest.fixture
def save(tmp_path):
    """Save text or bytes under a name that says nothing of the format, as Galaxy does."""

    def save(content, name="dataset.dat"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "markervote")
    return caplog


@pytest.fixture
def cells():
    """Data with something in every slot."""
    rng = np.random.default_rng(0)
    counts = sparse.csr_matrix(rng.poisson(1, (6, 4)).astype("float32"))
    names = [f"cell {i}" for i in range(6)]
    obs = pd.DataFrame({"type": pd.Categorical(["NK/T", "β cell"] * 3), "note": names}, index=names)
    var = pd.DataFrame({"symbol": list("ABCD")}, index=[f"g{i}" for i in range(4)])
    adata = ad.AnnData(counts.log1p(), obs=obs, var=var)
    adata.raw = adata.copy()
    adata.layers["dense"] = counts.toarray()
    adata.layers["columns"] = counts.tocsc()
    adata.obsm["X_pca"] = rng.normal(size=(6, 2))
    adata.obsm["table"] = pd.DataFrame({"text": names}, index=names)
    adata.varm["loadings"] = rng.normal(size=(4, 2))
    adata.obsp["graph"] = sparse.eye(6, format="csr")
    adata.varp["links"] = np.eye(4)
    adata.uns["log1p"] = {"base": None}
    adata.uns["ranks"] = {"table": pd.DataFrame({"gene": ["A", "B"]}), "n": 3}
    return adata
