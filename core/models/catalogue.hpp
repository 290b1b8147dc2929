// The built-in models, and how a name or a path becomes a model.
#pragma once

#include <span>
#include <string_view>

#include "core/models/description.hpp"

namespace mantissa {

std::span<const ModelEntry> all_models();

bool is_built_in_model(std::string_view name);

/// Throws `InputError` for an unknown name or a bad file. A `discriminator` goes with an archive.
ModelEntry find_model(std::string_view name_or_path, const std::string& discriminator = {});

}  // namespace mantissa
