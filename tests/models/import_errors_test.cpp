// What cannot be imported is refused with its cause, and with the Python that fixes it.
#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "core/models/pt2/program.hpp"
#include "core/runs/resolve.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/zip_entries.hpp"

namespace mantissa::test {
namespace {

std::string import_refusal(const fs::path& path) {
  return refusal_of([&] { model_of({.model = path}); });
}

class BadArchive : public ::testing::Test {
 protected:
  std::string refusal() const {
    write_zip(folder / "model.pt2", entries);
    return import_refusal(folder / "model.pt2");
  }

  /// With one value of an entry's JSON replaced.
  std::string refusal_with(const char* entry, const char* pointer, const nlohmann::json& value) {
    const std::string original = entries.at(entry);
    nlohmann::json json = nlohmann::json::parse(original);
    json.at(nlohmann::json::json_pointer(pointer)) = value;
    entries[entry] = json.dump();
    std::string message = refusal();
    entries[entry] = original;
    return message;
  }

  TempFolder folder;
  ZipEntries entries = read_zip(archive_path("classifier"));
};

TEST_F(BadArchive, AllUnsupportedOpsAreListedWithTheirModules) {
  EXPECT_THAT(import_refusal(archive_path("unsupported")),
              AllOf(HasSubstr("aten.sort in 0"), HasSubstr("aten.digamma in 1")));
}

TEST_F(BadArchive, MistakesInTheExportNameTheirFix) {
  EXPECT_THAT(import_refusal(archive_path("eval_mode")),
              AllOf(HasSubstr("eval mode"), HasSubstr("model.train()")));
  EXPECT_THAT(import_refusal(archive_path("two_inputs")),
              AllOf(HasSubstr("takes 2 tensors (x, other)"), HasSubstr("def forward(self, x)")));
  EXPECT_THAT(import_refusal(archive_path("two_outputs")),
              AllOf(HasSubstr("returns 2 tensors"), HasSubstr("self.model(x)[0]")));
}

TEST_F(BadArchive, OtherKindsOfFileSayHowToExport) {
  for (const auto& [name, cause] : {std::pair("a.pt", "pickle"),
                                    {"a.PTH", "pickle"},
                                    {"a.onnx", "ONNX"},
                                    {"a.py", "runs no Python"},
                                    {"a.safetensors", "no graph"},
                                    {"a.pt2", "not a whole zip"}}) {
    put_file(folder / name, "text");
    EXPECT_THAT(import_refusal(folder / name),
                AllOf(HasSubstr(cause), HasSubstr("torch.export.save(")));
  }
  for (const auto& [entry, cause] : {std::pair("data.pkl", "torch.save"),
                                     {"serialized_exported_program.json", "older archive"},
                                     {"data/weights/model.pt", "older archive"},
                                     {"readme.txt", "no exported program"}}) {
    entries = {{entry, "text"}};
    EXPECT_THAT(refusal(), AllOf(HasSubstr(cause), HasSubstr("torch.export.save(")));
  }
}

TEST_F(BadArchive, NothingIsUnpickled) {
  EXPECT_THAT(
      refusal_with("data/weights/model_weights_config.json", "/config/fc.bias/use_pickle", true),
      HasSubstr("fc.bias is pickled"));
  EXPECT_EQ(entries.erase("data/sample_inputs/model.pt"), 1U);
  write_zip(folder / "no pickle.pt2", entries);
  EXPECT_EQ(model_of({.model = folder / "no pickle.pt2"}).classes(), 3);
}

TEST_F(BadArchive, DamageIsFoundBeforeAnythingIsWritten) {
  EXPECT_THAT(refusal_with("models/model.json", "/schema_version/major", 9),
              HasSubstr("schema version 9"));
  EXPECT_THAT(refusal_with("models/model.json", "/graph_module/graph", 1), HasSubstr("is damaged"));
  std::string& weight = entries.at("data/weights/weight_0");
  write_zip(folder / "flipped.pt2", entries);
  std::string bytes = read_file(folder / "flipped.pt2");
  bytes.at(bytes.find(weight)) ^= 1;
  put_file(folder / "flipped.pt2", bytes);
  Experiment experiment = archive_experiment("classifier", {"fp32"});
  experiment.settings.model = folder / "flipped.pt2";
  EXPECT_THAT(refusal_of([&] { train(experiment, folder / "out"); }), HasSubstr("checksum"));
  EXPECT_FALSE(fs::exists(folder / "out"));
  weight.pop_back();
  EXPECT_THAT(refusal(), HasSubstr("stem.0.weight are missing or cut short"));
}

TEST_F(BadArchive, ImpossibleTensorsAreRefused) {
  EXPECT_THAT(refusal_with("models/model.json", "/graph_module/graph/tensor_values/x/dtype", 1e300),
              HasSubstr("is damaged"));
  EXPECT_THAT(refusal_with("models/model.json",
                           "/graph_module/graph/tensor_values/conv2d/sizes/1/as_int", 0),
              HasSubstr("it has an empty tensor"));
}

TEST_F(BadArchive, WhatIsPastALimitIsRefused) {
  EXPECT_THAT(refusal_with("models/model.json", "/graph_module/graph/nodes",
                           std::vector(pt2::ExportedProgram::max_nodes + 1, 0)),
              HasSubstr("over 20000 nodes"));
  entries["models/model.json"].resize(pt2::Archive::max_json_bytes + 1, ' ');
  EXPECT_THAT(refusal(), HasSubstr("models/model.json is over 64"));
  entries.clear();
  for (int number = 0; number < 17; ++number) entries[std::to_string(number)];
  write_zip(folder / "huge.pt2", entries);
  // Each entry of the central directory claims nearly 4 GiB.
  std::string bytes = read_file(folder / "huge.pt2");
  for (std::size_t at = 0; (at = bytes.find("PK\1\2", at + 1)) != std::string::npos;)
    bytes.replace(at + 24, 4, "\xf0\xff\xff\xff");
  put_file(folder / "huge.pt2", bytes);
  EXPECT_THAT(import_refusal(folder / "huge.pt2"), HasSubstr("unpacks to over 64"));
  for (Index number = 0; number <= pt2::Archive::max_entries; ++number)
    entries[std::to_string(number)];
  EXPECT_THAT(refusal(), HasSubstr("the limit is 50000"));
}

}  // namespace
}  // namespace mantissa::test
