// One line for each `add_NAME_rules` under src/formats/coreai/rules.
PT2C_FAMILY(composite)
PT2C_FAMILY(control)
PT2C_FAMILY(indexing)
PT2C_FAMILY(layer)
PT2C_FAMILY(pointwise)
PT2C_FAMILY(quantized)
PT2C_FAMILY(reduce)
PT2C_FAMILY(shape)
