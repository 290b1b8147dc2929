// Weights that wrappers and other libraries have named.
#include "core/models/safetensors.hpp"
#include "core/train/setup.hpp"
#include "tests/support/helpers.hpp"

namespace mantissa::test {
namespace {

void copy_renamed(const fs::path& from, const fs::path& to,
                  const std::function<std::string(const std::string&)>& rename) {
  SafetensorsReader reader(from);
  std::vector<SavedTensor> renamed = reader.tensors();
  for (SavedTensor& tensor : renamed) tensor.name = rename(tensor.name);
  SafetensorsWriter writer(to, renamed);
  for (const SavedTensor& tensor : reader.tensors()) {
    const Index count =
        std::accumulate(tensor.shape.begin(), tensor.shape.end(), Index{1}, std::multiplies());
    writer.append_stored(reader.read_stored(tensor, {0, count}));
  }
  writer.commit();
}

TEST(WeightNames, PrefixesAreDroppedAndOtherNamesAreGivenAsTheCause) {
  const TempFolder folder;
  Experiment experiment = small_experiment("mlp", {"fp32"});
  const fs::path saved = train(experiment, folder / "first")[0].folder / "weights.safetensors";
  experiment.settings.weights = saved;
  const std::vector<double> wanted = losses_of(train(experiment, folder / "plain")[0]);
  experiment.settings.weights = folder / "renamed.safetensors";
  for (const std::string prefix : {"_orig_mod.", "module.", "module._orig_mod.", "model.net."}) {
    copy_renamed(saved, experiment.settings.weights,
                 [&](const std::string& name) { return prefix + name; });
    EXPECT_EQ(losses_of(train(experiment, folder / prefix)[0]), wanted) << prefix;
  }
  copy_renamed(saved, experiment.settings.weights,
               [](const std::string& name) { return "dense_" + name; });
  EXPECT_THAT(refusal_of([&] { plan_experiment(experiment, cpu()); }),
              AllOf(HasSubstr("other names"), HasSubstr("dense_1.bias"), Not(HasSubstr("width"))));
}

}  // namespace
}  // namespace mantissa::test
