// One line for each `add_NAME_rules` under src/ops.
PT2C_FAMILY(core_create)
PT2C_FAMILY(core_pointwise)
PT2C_FAMILY(core_reduce)
PT2C_FAMILY(core_shape)
PT2C_FAMILY(python)
PT2C_FAMILY(activation)
PT2C_FAMILY(view)
PT2C_FAMILY(matmul)
