// The ways in which batches reach a step. All give the same batches, bit for bit.
#pragma once

#include <array>
#include <string_view>

#include "core/base/index.hpp"

namespace mantissa {

/// `Resident` keeps the examples on a GPU; only `auto` chooses it.
enum class Pipeline : std::uint8_t { Serial, Prefetch, CacheDisk, CacheRam, Resident };

inline constexpr std::array<std::string_view, 5> pipeline_names{"serial", "prefetch", "cache-disk",
                                                                "cache-ram", "resident"};

constexpr std::string_view to_text(Pipeline pipeline) {
  return pipeline_names.at(static_cast<std::size_t>(pipeline));
}

constexpr bool has_cache(Pipeline pipeline) {
  return pipeline == Pipeline::CacheDisk || pipeline == Pipeline::CacheRam;
}

}  // namespace mantissa
