// What stands under a figure.
#pragma once

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

/// Such as "CNN on Fashion-MNIST".
std::string model_on_data(const Settings& settings);

/// What was trained and where, and how many runs failed.
std::string short_caption(const RunSet& runs, const ExportRequest& request);
/// With every setting that the runs share, and the data's credit.
std::string full_caption(const RunSet& runs, const ExportRequest& request);

}  // namespace mantissa::ui
