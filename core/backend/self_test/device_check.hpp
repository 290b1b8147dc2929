// Holds every op on a device against the CPU.
#pragma once

#include "core/backend/self_test/op_cases.hpp"

namespace mantissa {

inline constexpr std::array checked_formats{Format::FP64, Format::FP32, Format::TF32, Format::FP16,
                                            Format::BF16};

enum class Thoroughness : std::uint8_t { Quick, Full };

struct OpVerdict {
  std::string op;
  Format format;
  double error = 0;   ///< The worst difference, as a share of its tensor's largest value.
  std::string fault;  ///< A sentence; empty if it passed.
};

/// All of them if there are no names. Throws `InputError` for an unknown one.
std::vector<OpFamily> families_named(const std::vector<std::string>& names);

/// A verdict for each family of ops and each format. What the device throws becomes a fault.
std::vector<OpVerdict> check_device(Backend& device, Backend& cpu, Thoroughness thoroughness,
                                    const std::vector<OpFamily>& families = op_families());

}  // namespace mantissa
