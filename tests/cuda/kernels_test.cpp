// The kernels' source and the libraries' descriptors, against the scalar reference.
#include "tests/cuda/stand_in_cards.hpp"
#include "tests/support/op_bench.hpp"

namespace mantissa::test {
namespace {

bool needs_engines(const OpFamily& family) {
  return family.name == "linear" || family.name == "convolution";
}

class CardOps : public ::testing::TestWithParam<Format> {};

INSTANTIATE_TEST_SUITE_P(StandIn, CardOps, ::testing::ValuesIn(checked_formats), format_name);

TEST_P(CardOps, KernelsMatchTheReferenceInEitherOrderOfThreads) {
  for (const auto& [mode, card] : {std::pair("", SmallCard), std::pair("backwards", Hopper)}) {
    SCOPED_TRACE(mode);
    const StandInCards cards(mode);
    const auto backend = StandInCards::open(card);
    for (const OpFamily& family : op_families()) {
      if (!needs_engines(family)) expect_matches_reference(family, GetParam(), *backend);
    }
    expect_nan_passes_on(GetParam(), *backend);
  }
}

TEST_P(CardOps, ProductsMatchTheReferenceNativeOrEmulated) {
  const StandInCards cards;
  for (const StandInCard card : {Ampere, Turing}) {
    const auto backend = StandInCards::open(card);
    if (card == Turing && backend->info().is_native(GetParam())) continue;
    for (const OpFamily& family : op_families()) {
      if (needs_engines(family)) expect_matches_reference(family, GetParam(), *backend);
    }
  }
}

}  // namespace
}  // namespace mantissa::test
