// Builds a model for its data: their shapes must agree, and the targets choose the loss.
#pragma once

#include "core/models/description.hpp"
#include "core/runs/settings.hpp"

namespace mantissa {

/// Fills in the settings that follow from both, such as the resolution. All here throw
/// `InputError`.
Model model_for(const ModelEntry& entry, Settings& settings, const DataInfo& data);

/// An imported model needs no data to be planned, as its own shapes say enough.
Model imported_model_without_data(const ModelEntry& entry, Settings& settings);

}  // namespace mantissa
