#include "core/experiments/snippet.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/experiments/export/keras_snippet.hpp"
#include "core/experiments/export/pytorch_script.hpp"
#include "core/runs/resolve.hpp"

namespace mantissa {

std::string snippet_for(Framework framework, const Experiment& experiment,
                        std::span<const Recipe> recipes) {
  if (framework == Framework::PyTorch) return pytorch_script(experiment, recipes);
  const Settings settings = with_optimizer_defaults(experiment.settings);
  std::vector<std::string> snippets;
  for (const Recipe& recipe : recipes)
    snippets.push_back(
        fmt::format("# {}\n{}", one_line(recipe.name), keras_snippet(recipe, settings)));
  return join(snippets, "\n\n");
}

}  // namespace mantissa
