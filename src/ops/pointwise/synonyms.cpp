// Other names of elementwise operators, and their overloads that take a Python scalar for a tensor.

#include "ir/rules.h"

namespace pt2c {
namespace {

struct Synonym {
  std::string_view name;
  std::string_view meaning;
};

constexpr Synonym kSynonyms[] = {
    {"aten::__and__.Scalar", "aten::bitwise_and.Tensor"},
    {"aten::__and__.Tensor", "aten::bitwise_and.Tensor"},
    {"aten::__lshift__.Scalar", "aten::bitwise_left_shift.Tensor"},
    {"aten::__lshift__.Tensor", "aten::bitwise_left_shift.Tensor"},
    {"aten::__or__.Scalar", "aten::bitwise_or.Tensor"},
    {"aten::__or__.Tensor", "aten::bitwise_or.Tensor"},
    {"aten::__rshift__.Scalar", "aten::bitwise_right_shift.Tensor"},
    {"aten::__rshift__.Tensor", "aten::bitwise_right_shift.Tensor"},
    {"aten::__xor__.Scalar", "aten::bitwise_xor.Tensor"},
    {"aten::__xor__.Tensor", "aten::bitwise_xor.Tensor"},
    {"aten::absolute", "aten::abs"},
    {"aten::arccos", "aten::acos"},
    {"aten::arccosh", "aten::acosh"},
    {"aten::arcsin", "aten::asin"},
    {"aten::arcsinh", "aten::asinh"},
    {"aten::arctan", "aten::atan"},
    {"aten::arctan2", "aten::atan2"},
    {"aten::arctanh", "aten::atanh"},
    {"aten::bitwise_and.Scalar", "aten::bitwise_and.Tensor"},
    {"aten::bitwise_and.Scalar_Tensor", "aten::bitwise_and.Tensor"},
    {"aten::bitwise_left_shift.Scalar_Tensor", "aten::bitwise_left_shift.Tensor"},
    {"aten::bitwise_left_shift.Tensor_Scalar", "aten::bitwise_left_shift.Tensor"},
    {"aten::bitwise_or.Scalar", "aten::bitwise_or.Tensor"},
    {"aten::bitwise_or.Scalar_Tensor", "aten::bitwise_or.Tensor"},
    {"aten::bitwise_right_shift.Scalar_Tensor", "aten::bitwise_right_shift.Tensor"},
    {"aten::bitwise_right_shift.Tensor_Scalar", "aten::bitwise_right_shift.Tensor"},
    {"aten::bitwise_xor.Scalar", "aten::bitwise_xor.Tensor"},
    {"aten::bitwise_xor.Scalar_Tensor", "aten::bitwise_xor.Tensor"},
    {"aten::clamp_max.Tensor", "aten::minimum"},
    {"aten::clamp_min.Tensor", "aten::maximum"},
    {"aten::clip", "aten::clamp"},
    {"aten::clip.Tensor", "aten::clamp.Tensor"},
    {"aten::copysign.Scalar", "aten::copysign.Tensor"},
    {"aten::divide.Scalar", "aten::div.Tensor"},
    {"aten::divide.Scalar_mode", "aten::div.Tensor_mode"},
    {"aten::divide.Tensor", "aten::div.Tensor"},
    {"aten::divide.Tensor_mode", "aten::div.Tensor_mode"},
    {"aten::fix", "aten::trunc"},
    {"aten::floor_divide.Scalar", "aten::floor_divide"},
    {"aten::greater.Scalar", "aten::gt.Tensor"},
    {"aten::greater.Tensor", "aten::gt.Tensor"},
    {"aten::greater_equal.Scalar", "aten::ge.Tensor"},
    {"aten::greater_equal.Tensor", "aten::ge.Tensor"},
    {"aten::less.Scalar", "aten::lt.Tensor"},
    {"aten::less.Tensor", "aten::lt.Tensor"},
    {"aten::less_equal.Scalar", "aten::le.Tensor"},
    {"aten::less_equal.Tensor", "aten::le.Tensor"},
    {"aten::max.other", "aten::maximum"},
    {"aten::min.other", "aten::minimum"},
    {"aten::multiply.Scalar", "aten::mul.Tensor"},
    {"aten::multiply.Tensor", "aten::mul.Tensor"},
    {"aten::negative", "aten::neg"},
    {"aten::not_equal.Scalar", "aten::ne.Tensor"},
    {"aten::not_equal.Tensor", "aten::ne.Tensor"},
    {"aten::remainder.Scalar", "aten::remainder.Tensor"},
    {"aten::remainder.Scalar_Tensor", "aten::remainder.Tensor"},
    {"aten::special_digamma", "aten::digamma"},
    {"aten::special_erf", "aten::erf"},
    {"aten::special_erfc", "aten::erfc"},
    {"aten::special_erfinv", "aten::erfinv"},
    {"aten::special_exp2", "aten::exp2"},
    {"aten::special_expit", "aten::sigmoid"},
    {"aten::special_expm1", "aten::expm1"},
    {"aten::special_gammainc", "aten::igamma"},
    {"aten::special_gammaincc", "aten::igammac"},
    {"aten::special_gammaln", "aten::lgamma"},
    {"aten::special_i0", "aten::i0"},
    {"aten::special_log1p", "aten::log1p"},
    {"aten::special_logit", "aten::logit"},
    {"aten::special_modified_bessel_i0", "aten::i0"},
    {"aten::special_modified_bessel_i1", "aten::special_i1"},
    {"aten::special_multigammaln", "aten::mvlgamma"},
    {"aten::special_polygamma", "aten::polygamma"},
    {"aten::special_psi", "aten::digamma"},
    {"aten::special_round", "aten::round.decimals"},
    {"aten::special_sinc", "aten::sinc"},
    {"aten::special_xlog1py.other_scalar", "aten::special_xlog1py"},
    {"aten::special_xlog1py.self_scalar", "aten::special_xlog1py"},
    {"aten::special_xlogy", "aten::xlogy.Tensor"},
    {"aten::special_xlogy.other_scalar", "aten::xlogy.Tensor"},
    {"aten::special_xlogy.self_scalar", "aten::xlogy.Tensor"},
    {"aten::subtract.Scalar", "aten::sub.Tensor"},
    {"aten::subtract.Tensor", "aten::sub.Tensor"},
    {"aten::true_divide.Scalar", "aten::div.Tensor"},
    {"aten::true_divide.Tensor", "aten::div.Tensor"},
    {"aten::xlogy.Scalar_Other", "aten::xlogy.Tensor"},
    {"aten::xlogy.Scalar_Self", "aten::xlogy.Tensor"},
};

}  // namespace

void add_pointwise_synonyms_rules(RuleSet& rules) {
  for (const Synonym& synonym : kSynonyms) rules.alias(synonym.name, synonym.meaning);
}

}  // namespace pt2c
