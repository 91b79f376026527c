// One line for each `add_NAME_rules` under src/onnx/rules.
PT2C_FAMILY(pointwise)
PT2C_FAMILY(shape)
PT2C_FAMILY(reduce)
PT2C_FAMILY(control)
PT2C_FAMILY(activation)
PT2C_FAMILY(matmul)
