// A size as SymPy writes it, and then as pt2c prints it.

#include "base/scanner.h"
#include "fuzzer.h"
#include "sym/dim_parser.h"
#include "sym/sympy.h"

void pt2c::fuzz(std::string_view input) {
  DimPool pool;
  pool.symbol("s0", {1, 64});
  pool.symbol("s1", {.min = 0});
  pool.symbol("u0");
  const Dim size = parse_sympy(input, pool);
  if (size.range().min > size.range().max) throw std::logic_error("a size has an empty range");
  const std::string printed = to_string(size);
  Scanner scanner(printed, "size");
  parse_dim(scanner, pool);
}
