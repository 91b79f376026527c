#include "lowering/target.h"

#include "lowering/dispatcher.h"

namespace pt2c {

int target_opset() { return Dispatcher::current().target().opset; }

bool narrows_inner_float64() { return Dispatcher::current().target().narrows_inner_float64; }

bool has_checks() { return Dispatcher::current().target().choices.checks; }

bool is_for_device() { return !Dispatcher::current().target().device.empty(); }

const Operator& current_operator() { return *Dispatcher::current().current_call().op; }

const Args& current_arguments() { return Dispatcher::current().current_call().args; }

const Types& result_types() {
  Dispatcher& dispatcher = Dispatcher::current();
  return dispatcher.infer_results(dispatcher.current_call());
}

bool is_state(Tensor x) { return Dispatcher::current().state.contains(x.id().index); }

void supersede(Tensor x, Tensor better) {
  Dispatcher::current().superseded.insert_or_assign(x.id().index, better.id());
}

void warn_about(Tensor value, Code code, std::string message, std::string help) {
  Dispatcher& dispatcher = Dispatcher::current();
  dispatcher.remark(
      {{code, std::move(message), dispatcher.origin(), {}, std::move(help)}, {value.id()}});
}

}  // namespace pt2c
