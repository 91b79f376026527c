#pragma once

#include <map>
#include <string>
#include <string_view>

#include "ir/program.h"
#include "pt2/json.h"
#include "pt2/weights.h"

namespace pt2c {

/// Reads how the graph's inputs and outputs meet the user and the weights. Where the signature
/// disagrees with either, that becomes a defect of the program, and reading goes on.
class SignatureImporter {
 public:
  SignatureImporter(Program& program, const Weights& weights)
      : program_(program), weights_(weights) {}

  /// `inputs` are the main graph's. Those that are weights become constants.
  void read_inputs(const Json& specs, const Args& inputs);
  /// The main graph's outputs must have been read.
  void read_outputs(const Json& specs);

 private:
  void report(std::string message, Code code = kBadSignature);
  std::string_view keep(const Json& text);
  std::string_view name_of(const Arg& arg) const;
  void check_count(std::string_view what, const Json& specs, size_t actual);
  void check_name(const Json& spec, const Arg& actual);
  Input input(const Json& json, const Arg& arg);
  Input weight(Input::Role role, const Json& json, const Arg& arg);
  Output output(const Json& json, const Arg& arg);
  std::optional<size_t> input_named(const Json& name, bool is_weight);

  Program& program_;
  const Weights& weights_;
  /// Their positions, by name and by whether they are weights.
  std::map<std::pair<std::string_view, bool>, size_t> mutable_inputs_;
  /// Once the signature and the graph differ in length, every other difference follows from that.
  bool is_out_of_step_ = false;
};

}  // namespace pt2c
