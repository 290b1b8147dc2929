// CSV tables as people save them.
#include <fmt/core.h>

#include <cstring>

#include "core/base/csv.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "tests/support/examples.hpp"

namespace mantissa::test {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

class Tables : public ::testing::Test {
 protected:
  Tables() {
    const RandomStream random(0, Draw::Table, 0);
    for (Index row = 0; row < 200; ++row) {
      const double a = random.normal(2 * row);
      const double b = random.normal(2 * row + 1);
      clean += fmt::format("{},{},{},{}\n", 1000 + a, b, a > 0 ? "up" : "down", 3 * a - b);
    }
  }

  DataRequest saved(const std::string& text, const std::string& target = "y") const {
    write_file(folder / "table.csv", text);
    return {folder / "table.csv", "", target};
  }

  std::string refusal_with(const std::string& text) const {
    DataRequest request = saved(text);
    request.missing = MissingCells::Refuse;
    return refusal_of([&] { describe_data(request); });
  }

  TempFolder folder;
  std::string clean = "a,b,kind,y\n";
};

TEST_F(Tables, EveryFormGivesTheSameExamples) {
  const auto wanted = examples_of(saved(clean));
  const std::string german = replaced(replaced(clean, ",", ";"), ".", ",");
  std::string utf16 = "\xff\xfe";
  for (const char letter : replaced(clean, ",", "\t")) utf16 += {letter, 0};
  const std::string quoted = '"' + replaced(replaced(clean, ",", R"(",")"), "\n", "\"\n\"") + '"';
  for (const std::string& form :
       {"\xef\xbb\xbf" + clean, replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), german,
        utf16, quoted, replaced(quoted, ".", ","), replaced(clean, ",", ", "),
        replaced(clean, "\n", "\n,,,\n\n"), "Trial 4, second day\n\n" + clean,
        "sep=;\nResults;;;\n" + german, replaced(clean, "\n", ",\n"), replaced(clean, "-", "−")}) {
    EXPECT_EQ(examples_of(saved(form)), wanted) << form.substr(0, 60);
  }
  EXPECT_EQ(examples_of(saved(clean.substr(clean.find('\n')), "")), wanted);
}

TEST_F(Tables, AreStandardisedInDoublePrecisionByTheTrainingRows) {
  const auto loaded = examples_of(saved(clean));
  std::array<double, 5> sums{};  // a, b, two kinds, and y.
  std::array<double, 5> squares{};
  for (const std::vector<std::byte>& example : std::span(loaded).first(160)) {
    std::array<double, 5> values{};
    ASSERT_EQ(example.size(), sizeof values);
    std::memcpy(values.data(), example.data(), sizeof values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      sums.at(i) += values.at(i);
      squares.at(i) += values.at(i) * values.at(i);
    }
  }
  EXPECT_THAT(sums, ::testing::Each(::testing::DoubleNear(0, 1e-12)));
  EXPECT_THAT(squares, ::testing::Each(::testing::DoubleNear(160, 1e-11)));
}

TEST_F(Tables, TinyAndMlpLearnNumbersAndClasses) {
  for (const char* model : {"tiny", "mlp"}) {
    Experiment experiment{{.model = model,
                           .width = 16,
                           .data = saved(clean).name,
                           .batch = 16,
                           .steps = 300,
                           .learning_rate = 0.01},
                          {"fp64"}};
    EXPECT_LT(train(experiment, folder / "out")[0].summary.quality.test_error, 0.02);
    experiment.settings.target = "Kind";
    EXPECT_GT(train(experiment, folder / "out")[0].summary.quality.accuracy, 0.9);
  }
}

TEST_F(Tables, WholeNumbersAreClassesUnlessTheUserSaysOtherwise) {
  DataRequest request = saved(",name,x,y\n0,Ann,1.5,3\n1,Bo,2.5,10\n2,Cy,0,3.0\n");
  const DataInfo info = describe_data(request);
  EXPECT_EQ(std::pair(info.classes, info.channels), std::pair(2L, 1L));
  EXPECT_THAT(info.notes,
              ElementsAre(HasSubstr("column 1, \"name\""), HasSubstr("taken as 2 classes")));
  request.kind = TargetKind::Number;
  EXPECT_EQ(describe_data(request).classes, 0);
}

TEST_F(Tables, WhatIsMissingOrAmbiguousIsNamedWithItsRowAndColumn) {
  EXPECT_THAT(refusal_with(clean + "1,,up,2\n"), HasSubstr("row 202, column \"b\" has no value"));
  EXPECT_THAT(refusal_with(clean + "1,2,up\n"), HasSubstr("row 202, column \"y\" has no value"));
  EXPECT_THAT(refusal_with(clean + "NaN,2,up,1\n"),
              HasSubstr("row 202, column \"a\" has no value"));
  EXPECT_THAT(refusal_with(clean + "1,2 kg,up,1\n"),
              HasSubstr("column \"b\" holds \"2 kg\" among numbers"));
  EXPECT_THAT(refusal_with(clean + "1,2,up,1,5\n"), HasSubstr("row 202 has 5 cells"));
  EXPECT_THAT(refusal_with(clean + "\"1,2,up,1\n"), HasSubstr("row 202 has a quote"));
  EXPECT_THAT(refusal_with("x,y\n\"1,500\",1\n\"2,250\",2\n"),
              HasSubstr("\"1,500\" in row 2, column \"x\" may have"));
  EXPECT_THAT(refusal_with("x;y\n1.500;1\n2,25;2\n"), HasSubstr("Use one decimal mark"));
  EXPECT_THAT(refusal_with("x,y\n$1,1\n$2,2\n"), HasSubstr("no unit"));
  EXPECT_THAT(refusal_with("x,z\n1,2\n3,4\n"), HasSubstr("no column \"y\". Use one of x, z"));
  EXPECT_THAT(refusal_with(std::string(200'000, ',')), HasSubstr("over 100000 columns"));
  fs::resize_file(saved("").name, Index{3} << 30);
  EXPECT_THAT(refusal_of([&] { describe_data({folder / "table.csv"}); }),
              HasSubstr("over the limit of 1.0 GiB"));
}

TEST(Csv, SeededCellsComeBackAsTheyWereWritten) {
  constexpr std::string_view alphabet = "ab1 ,;\t\"\n.";
  for (Index seed = 0; seed < 300; ++seed) {
    const CsvTable header(std::array{"x,y,z", "x;y;z", "x\ty\tz"}.at(seed % 3));
    std::string text = header.line_of(header.header());
    std::vector<std::vector<std::string>> rows(1 + seed % 5);
    Index draw = 100 * seed;
    for (std::vector<std::string>& row : rows) {
      while (row.size() < 3)
        row.push_back(fmt::format("k{}k", mutated("mmmmmm", ++draw, alphabet)));
      text.append("\n").append(header.line_of(row));
    }
    const CsvTable table(text);
    ASSERT_EQ(table.rows().size(), rows.size()) << text;
    for (std::size_t row = 0; row < rows.size(); ++row)
      EXPECT_EQ(table.rows()[row].cells, rows[row]) << text;
  }
}

TEST_F(Tables, SeededDamageGivesFiniteValuesOrARefusal) {
  Index refused = 0;
  for (Index seed = 0; seed < 400; ++seed) {
    try {
      const DataInfo info = describe_data(
          saved(mutated(clean.substr(0, clean.find('\n', 600)), seed, ",;\"\n.e9-x\t"), ""));
      std::vector<double> row(info.channels + 1);
      const auto bytes = std::as_writable_bytes(std::span(row));
      open_data(info, 0)->read(Split::Train, 0, bytes.first(bytes.size() - 8), bytes.last(8));
      EXPECT_TRUE(std::all_of(row.begin(), row.end(), [](double value) {
        return std::isfinite(value);
      })) << seed;
    } catch (const InputError& error) {
      ++refused;
      EXPECT_THAT(error.what(), HasSubstr("table.csv"));
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 400);
}

}  // namespace
}  // namespace mantissa::test
