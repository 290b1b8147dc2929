#include "core/model/catalogue.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/model/sequence.hpp"

namespace mantissa {
namespace {

Model tiny(const ModelOptions& options) {
  Model model{Task::Regression};
  const Index second_width = (7 * options.width + 5) / 10;
  Sequence net(model, "", options.input);
  net.linear(options.width).activation(Activation::Tanh);
  net.linear(second_width).activation(Activation::Tanh);
  net.linear(1);
  return model;
}

Model mlp(const ModelOptions& options) {
  Model model{Task::Classification};
  Sequence net(model, "", options.input);
  net.flatten();
  for (Index layer = 0; layer < options.depth; ++layer) {
    net.linear(options.width).activation(Activation::Relu);
  }
  net.linear(options.classes);
  return model;
}

Model cnn(const ModelOptions& options) {
  if (options.input.h < 8) {
    throw InputError(fmt::format(
        "cnn halves its images three times, so {} px is too small. Use a resolution of 8 or more.",
        options.input.h));
  }
  Model model{Task::Classification};
  Sequence net(model, "", options.input);
  for (const Index factor : {1, 2, 4}) {
    net.conv(factor * options.width, {3, 1, 1}).batch_norm().activation(Activation::Relu);
    net.max_pool({2, 2, 0});
  }
  net.average_pool().flatten().linear(options.classes);
  return model;
}

Model dcgan(const ModelOptions& options) {
  constexpr Index latent = 100;
  constexpr Window halving{4, 2, 1};
  constexpr Window whole{4, 1, 0};
  constexpr Initialiser filters{Initialiser::Kind::Normal, 0.02};
  const auto resolution = static_cast<std::uint64_t>(options.input.h);
  if (resolution < 16 || !std::has_single_bit(resolution)) {
    throw InputError(fmt::format(
        "dcgan doubles its images from 4 px, so it cannot draw {} px. Use a resolution that is a "
        "power of two from 16, such as {}.",
        resolution, std::max<std::uint64_t>(16, std::bit_ceil(resolution))));
  }
  const int levels = std::countr_zero(resolution) - 2;
  const auto width = [&](int level) { return options.width << std::min(level, 3); };

  Model model{Task::Generation};
  Sequence judge(model, "discriminator", options.input, filters);
  judge.conv(width(0), halving).activation(Activation::LeakyRelu);
  for (int level = 1; level < levels; ++level) {
    judge.conv(width(level), halving).batch_norm().activation(Activation::LeakyRelu);
  }
  judge.conv(1, whole);

  Sequence painter(model, "generator", {.c = latent}, filters);
  for (int level = levels - 1; level >= 0; --level) {
    painter.conv_transpose(width(level), level == levels - 1 ? whole : halving);
    painter.batch_norm().activation(Activation::Relu);
  }
  painter.conv_transpose(options.input.c, halving).activation(Activation::Tanh);
  return model;
}

constexpr std::array models{
    ModelEntry{"cnn", "CNN",
               "A classifier of three convolution blocks. Its memory is mostly activations, which "
               "16-bit formats halve.",
               Task::Classification, 32, 0, cnn},
    ModelEntry{"dcgan", "DCGAN",
               "A generator and a discriminator that train against each other: the harder test of "
               "a format's stability.",
               Task::Generation, 32, 0, dcgan},
    ModelEntry{"mlp", "MLP",
               "A classifier of fully connected layers. Its memory is mostly weights and optimizer "
               "state, which mixed precision keeps in FP32.",
               Task::Classification, 512, 2, mlp},
    ModelEntry{"tiny", "Tiny",
               "A regression net of 489 weights, on a table: so small that overhead, not "
               "arithmetic, sets its speed.",
               Task::Regression, 20, 0, tiny},
};

}  // namespace

std::span<const ModelEntry> all_models() {
  return models;
}

const ModelEntry& find_model(std::string_view name) {
  std::vector<std::string> names;
  for (const ModelEntry& entry : models) {
    if (entry.name == lower_case(name)) return entry;
    names.emplace_back(entry.name);
  }
  throw InputError(fmt::format("There is no model \"{}\". Use {}.", name, join(names, ", ")));
}

}  // namespace mantissa
