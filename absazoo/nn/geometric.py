"""What absazoo uses of torch-geometric. This takes seconds: import it when a model is built."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script`")  # about layers that we do not use
    from torch_geometric.nn import DenseGINConv
    from torch_geometric.nn.inits import glorot
    from torch_geometric.utils import dense_to_sparse, scatter, to_dense_batch

__all__ = ["DenseGINConv", "dense_to_sparse", "glorot", "scatter", "to_dense_batch"]
