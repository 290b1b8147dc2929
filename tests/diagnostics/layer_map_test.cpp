// A model as a graph of layers in modules.
#include "core/diagnostics/layer_map.hpp"

#include "core/graph/model.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

TEST(LayerMap, AResidualBlockIsOneModuleWhoseSumHasTwoInputs) {
  RunRecord run{.settings = {.model = "resnet50", .data = "shapes", .batch = 4},
                .recipe = find_recipe("fp16")};
  run.recipe.layers = {{"layer1.1.conv2", Format::FP32}};
  const std::vector<MappedLayer> layers = layer_map(run);
  const auto named = [&](const std::string& key) {
    return *std::ranges::find(layers, key,
                              [](const MappedLayer& layer) { return layer_key(layer.name); });
  };
  std::vector<std::string> inputs;
  for (const std::size_t input : named("layer1.1.sum").inputs)
    inputs.push_back(layer_key(layers[input].name));
  EXPECT_THAT(inputs, ::testing::UnorderedElementsAre("layer1.1.bn3", "layer1.0.activation"));
  EXPECT_EQ(named("layer1.0.downsample.0").module + " " + named("layer1.0.downsample.0").short_name,
            "layer1.0 downsample.0");
  EXPECT_EQ(named("conv1").module, "");
  EXPECT_EQ(named("layer1.1.conv1").format, Format::FP16);
  EXPECT_EQ(named("layer1.1.conv2").format, Format::FP32);
  EXPECT_EQ(named("layer1.1.conv1").bytes, 256 * 64 * 4 + 4 * 64 * 8 * 8 * 2);
}

}  // namespace
}  // namespace mantissa::test
