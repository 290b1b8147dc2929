// Turns an exported program into a network of a model.
#pragma once

#include "core/models/pt2/program.hpp"

namespace mantissa::pt2 {

struct ImportOptions {
  std::string network;  ///< Its name, which also begins those of its layers and parameters.
  bool attention_is_explicit = false;
  bool ends_in_logits = false;  ///< A last sigmoid is left out, since the loss applies its own.
};

/// Opens the archive again whenever weights are read, so that none is held in memory.
using ArchiveSource = std::function<Archive()>;

/// Appends the network, its layers and its parameters. Throws `InputError`, which lists every op
/// that is not supported.
void import_network(const ExportedProgram& program, const ArchiveSource& source,
                    const ImportOptions& options, Model& model);

}  // namespace mantissa::pt2
