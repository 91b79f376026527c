// One line for each `add_NAME_rules` in rules/.
PT2C_FAMILY(fused)
PT2C_FAMILY(movement)
PT2C_FAMILY(pointwise)
PT2C_FAMILY(reduce)
PT2C_FAMILY(grouped)
