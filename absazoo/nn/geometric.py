"""What absazoo uses of torch-geometric. This takes seconds: import it when a model is built."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script`")  # about layers that we do not use
    from torch_geometric.nn import DenseGINConv, GATv2Conv
    from torch_geometric.utils import dense_to_sparse, to_dense_batch

__all__ = ["DenseGINConv", "GATv2Conv", "dense_to_sparse", "to_dense_batch"]
