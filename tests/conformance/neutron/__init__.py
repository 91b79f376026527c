"""Holds `pt2c partition` to ExecuTorch's NeutronPartitioner, and its proofs to eager PyTorch."""
