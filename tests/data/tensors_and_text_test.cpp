// Safetensors files and text as data, and how they are held against a model.
#include "core/base/encoding.hpp"
#include "core/data/text_data.hpp"
#include "core/models/safetensors.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/verdict.hpp"
#include "tests/support/archives.hpp"

namespace mantissa::test {
namespace {

/// Its values repeat to fill its shape.
using FilledTensor = std::pair<SavedTensor, std::vector<double>>;

class TensorFiles : public ::testing::Test {
 protected:
  Experiment with(const std::string& model, const std::vector<FilledTensor>& tensors) const {
    std::vector<SavedTensor> header;
    header.reserve(tensors.size());
    for (const auto& [tensor, values] : tensors) header.push_back(tensor);
    SafetensorsWriter writer(folder / "data.safetensors", header);
    for (const auto& [tensor, values] : tensors) {
      for (Index place = 0; place < numel(tensor.shape); ++place)
        writer.append(tensor, {&values[place % values.size()], 1});
    }
    writer.commit();
    return {{.model = model, .data = folder / "data.safetensors", .batch = 2, .steps = 2},
            {"fp32"}};
  }

  std::string refusal(const std::vector<FilledTensor>& tensors,
                      const char* model = "classifier") const {
    return refusal_of([&] { resolve_experiment(with(archive_path(model), tensors), {}); });
  }

  static FilledTensor inputs(Dims dims = {4, 3, 8, 8}) {
    return {{"inputs", "F32", std::move(dims)}, {0.5, -1, 2}};
  }
  static FilledTensor labels(const std::vector<double>& values, Dims dims = {4}) {
    return {{"targets", "I64", std::move(dims)}, values};
  }

  TempFolder folder;
};

TEST_F(TensorFiles, HoldNothingOutUnlessTheyHaveATestSplit) {
  EXPECT_EQ(resolve_experiment(with("cnn", {inputs(), labels({0, 1})}), {}).data.test_examples, 0);
  const Experiment experiment = with("cnn", {inputs(),
                                             labels({0, 1}),
                                             {{"test_inputs", "F16", {3, 3, 8, 8}}, {1}},
                                             {{"test_targets", "I64", {3}}, {0, 1, 1}}});
  const Quality quality = train(experiment, folder / "out").at(0).summary.quality;
  EXPECT_EQ(quality.examples, 3);
  // The three inputs are the same, so one class or the other is right.
  EXPECT_NEAR(std::abs(quality.accuracy - 0.5), 1.0 / 6, 1e-12);
}

TEST_F(TensorFiles, MistakesInTheFileAreNamed) {
  EXPECT_THAT(refusal({inputs(), {{"y", "I64", {4}}, {0}}}),
              AllOf(HasSubstr("no tensor \"targets\"; it has"), HasSubstr("save_file(")));
  EXPECT_THAT(refusal({inputs(), labels({0}, {5})}), HasSubstr("4 rows in \"inputs\", but 5"));
  EXPECT_THAT(refusal({inputs(), {{"targets", "F32", {4}}, {0, 1, not_a_number}}}),
              HasSubstr("nan in row 2"));
}

TEST_F(TensorFiles, DataThatDoesNotFitTheModelGetsTheLineThatFixesIt) {
  EXPECT_THAT(refusal({inputs({4, 8, 8, 3}), labels({0})}),
              HasSubstr("inputs.permute(0, 3, 1, 2)"));
  EXPECT_THAT(refusal({inputs({4, 192}), labels({0})}), HasSubstr("inputs.reshape(-1, 3, 8, 8)"));
  EXPECT_THAT(refusal({inputs({4, 3, 9, 9}), labels({0})}), HasSubstr("torch.randn(2, 3, 9, 9)"));
  EXPECT_THAT(refusal({inputs(), labels({1, 2, 3})}), HasSubstr("targets = targets - 1"));
  EXPECT_THAT(refusal({inputs(), labels({0, 6})}),
              AllOf(HasSubstr("only 3 outputs"), HasSubstr(", 7)")));
  EXPECT_THAT(refusal({inputs(), labels({0, -1})}), HasSubstr("masked_fill"));
  EXPECT_THAT(refusal({inputs(), labels({0, 1}, {4, 2})}), HasSubstr("targets.reshape"));
  EXPECT_THAT(refusal({{{"inputs", "I64", {4, 6}}, {12}}, labels({0}, {4, 6})}, "language"),
              HasSubstr("nn.Embedding(13"));
  EXPECT_THAT(refusal({inputs({4, 6}), labels({0}, {4, 6})}, "language"),
              HasSubstr("inputs.long()"));
}

TEST(TextData, EachTargetIsTheNextByteAndTheEndIsHeldOut) {
  const TempFolder folder;
  put_file(folder / "a.txt", "abcdefghijklmnopqrstuvwxyz0123456789ABCD");
  const DataInfo info = describe_text(folder / "a.txt", 3);
  EXPECT_EQ(info.train_examples, 11);
  std::array<std::int32_t, 3> input{};
  std::array<std::int32_t, 3> target{};
  open_data(info, 0)->read(Split::Test, 0, std::as_writable_bytes(std::span(input)),
                           std::as_writable_bytes(std::span(target)));
  EXPECT_THAT(input, ElementsAre('A', 'B', 'C'));
  EXPECT_THAT(target, ElementsAre('B', 'C', 'D'));
}

TEST(TextData, IsTheSameHoweverItWasSaved) {
  const TempFolder folder;
  const auto fingerprint = [&](const std::string& bytes) {
    put_file(folder / "a.txt", bytes);
    return describe_text(folder / "a.txt", 2).fingerprint;
  };
  const std::string clean = fingerprint("café au lait\nand more\n");
  EXPECT_EQ(fingerprint(std::string(byte_order_mark) + "café au lait\r\nand more\r\n"), clean);
  EXPECT_EQ(fingerprint("caf\xe9 au lait\rand more\r"), clean);
  EXPECT_NE(fingerprint("cafe au lait\nand more\n"), clean);
}

TEST(TextData, GptLearnsToWriteIt) {
  const TempFolder folder;
  std::string text;
  for (int count = 0; count < 100; ++count) text += "один, two\n";
  put_file(folder / "a.txt", text);
  const Experiment experiment{{.model = "gpt",
                               .width = 32,
                               .depth = 1,
                               .data = folder / "a.txt",
                               .batch = 8,
                               .steps = 150,
                               .learning_rate = 0.01,
                               .context = 9},
                              {"bf16"}};
  const std::vector<RunRecord> runs = train(experiment, folder / "out");
  const RunSummary& summary = runs.at(0).summary;
  EXPECT_THAT(verdict_on(runs, compare_runs(runs)), HasSubstr("has a test loss of"));
  EXPECT_LT(summary.quality.test_loss, 0.2);
  EXPECT_THAT(summary.generated_text, HasSubstr("один, two\nодин, two\n"));
}

}  // namespace
}  // namespace mantissa::test
