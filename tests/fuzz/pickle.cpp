// The pickle of a state dict, beside a few storages.

#include "fuzzer.h"

void pt2c::fuzz(std::string_view input) {
  Entries saved;
  const auto add = [&](const std::string& name, const std::string& bytes) {
    saved.add(name, bytes.size(), [bytes] { return std::make_shared<Storage>(bytes); });
  };
  add("archive/data.pkl", std::string(input));
  for (const char key : {'0', '1', '2', '3', '4'})
    add(std::string("archive/data/") + key, std::string(512, key));
  Weights weights;
  read_pickled_weights(saved, weights);
  read_elements(weights);
}
