// One line for each `add_NAME_rules` under src/edge/rules.
PT2C_FAMILY(control)
PT2C_FAMILY(convolution)
PT2C_FAMILY(indexing)
PT2C_FAMILY(nn)
PT2C_FAMILY(pointwise)
PT2C_FAMILY(quantized)
PT2C_FAMILY(reduce)
PT2C_FAMILY(shape)
