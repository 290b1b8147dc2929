// A model from `torch.export` as an entry like any other. Its text names its archives by
// fingerprint, so settings stay small, and a run opens without reading them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/models/description.hpp"

namespace mantissa {

/// With a discriminator, `file` is a GAN's generator. All here throw `InputError`.
ModelEntry describe_archives(const std::string& file, const std::string& discriminator);

/// Fills in an entry from the text that `describe_archives` gave it.
void read_imported_entry(const nlohmann::ordered_json& json, ModelEntry& entry);

/// Reads all their tensors, so that damage is found before a run begins.
void verify_archives(const ModelEntry& entry);

void import_networks(const ModelEntry& entry, bool attention_is_explicit, Model& model);

}  // namespace mantissa
