// The archives that tests/peer/make_archives.py wrote.
#pragma once

#include "tests/support/helpers.hpp"

namespace mantissa::test {

inline std::string archive_path(const std::string& name, const char* extension = ".pt2") {
  return MANTISSA_TESTS "/models/archives/" + name + extension;
}

/// A model on its own data, in the order of its rows.
inline Experiment archive_experiment(const std::string& name, std::vector<std::string> precisions) {
  return {{.model = archive_path(name),
           .data = archive_path(name, ".safetensors"),
           .batch = 4,
           .steps = 3,
           .shuffle = false,
           .threads = 2},
          std::move(precisions)};
}

}  // namespace mantissa::test
