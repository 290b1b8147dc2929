// Makes the stand-in's cards the ones that this process and its children find.
#pragma once

#include "core/train/device_choice.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {

/// In the order of tests/cuda/stand_in/runtime.cpp.
enum StandInCard : std::uint8_t {
  SmallCard,
  Turing,
  Ampere,
  Hopper,
  Pascal,
  A100,
  Ada,
  Blackwell,
  Volta
};

class StandInCards {
 public:
  /// `mode` is as in stand_in.hpp.
  explicit StandInCards(const std::string& mode = "") : mode_("MANTISSA_STAND_IN", mode) {}

  static std::unique_ptr<Backend> open(StandInCard card) { return open_card(find_cards(), card); }

 private:
  ScopedVariable mode_;
  ScopedVariable module_{"MANTISSA_CUDA_MODULE", MANTISSA_STAND_IN_MODULE};
  /// Shared by the tests, so that a card's first check is made once a build.
  ScopedVariable cache_{"XDG_CACHE_HOME", MANTISSA_STAND_IN_MODULE ".cache"};
};

}  // namespace mantissa::test
