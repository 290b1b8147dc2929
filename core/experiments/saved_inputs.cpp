#include "core/experiments/saved_inputs.hpp"

#include <algorithm>

#include "core/base/files.hpp"
#include "core/models/catalogue.hpp"

namespace mantissa {

Settings with_full_paths(Settings settings) {
  const auto complete = [](std::string& path) {
    if (is_there(path)) path = std::filesystem::canonical(path).string();
  };
  if (!is_built_in_model(settings.model)) complete(settings.model);
  if (!is_built_in_data(settings.data)) complete(settings.data);
  complete(settings.labels);
  complete(settings.weights);
  complete(settings.discriminator);
  return settings;
}

void keep_model(Settings& settings, std::span<const RunRecord> earlier) {
  if (is_built_in_model(settings.model) || !settings.model_text.empty()) return;
  std::error_code ignored;
  const std::string file = std::filesystem::weakly_canonical(settings.model, ignored).string();
  const auto saved = std::find_if(earlier.begin(), earlier.end(),
                                  [&](const RunRecord& run) { return run.settings.model == file; });
  const bool is_saved = saved != earlier.end();
  settings.model_text = is_saved ? saved->settings.model_text
                                 : find_model(settings.model, settings.discriminator).text;
  settings.model = file;
}

}  // namespace mantissa
