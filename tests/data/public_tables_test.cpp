// Made-up files in the forms of well-known public tables. Only the forms are theirs.
#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "tests/support/examples.hpp"

namespace mantissa::test {
namespace {

/// In `row`, {f} is a fraction, {i} a whole number, {n} the row's number and {code} an identifier.
/// {a/b/c} takes each choice in turn, and {A~B} is A, but B in every tenth row.
struct PublicTable {
  const char* name;
  std::string top;
  std::string row;
  const char* target_option;
  const char* target;
  Index features;
  Index classes;
};

std::string times(Index count, const std::string& text) {
  std::string all;
  for (Index i = 0; i < count; ++i) all += text;
  return all;
}

std::string numbered_names(Index count, const std::string& name) {
  std::string all;
  for (Index i = 0; i < count; ++i) all += fmt::format(",{}{}", name, i);
  return all;
}

std::string made_up_cell(std::string_view field, Index row, Index place) {
  if (const std::size_t mark = field.find('~'); mark != std::string_view::npos)
    field = row % 10 == 3 ? field.substr(mark + 1) : field.substr(0, mark);
  const RandomStream random(place, Draw::Table, 0);
  if (field == "f") return fmt::format("{:.2f}", random.uniform(row, 0, 90));
  if (field == "i") return std::to_string(random.below(row, 250));
  if (field == "n") return std::to_string(row + 1);
  if (field == "code") return fmt::format("PC {}", 17000 + row);
  const std::vector<std::string_view> choices = split(field, '/');
  return field.empty() ? "" : std::string(choices[(row + row / 10 * place) % choices.size()]);
}

std::string made_up_text(const PublicTable& table) {
  std::string text = table.top;
  for (Index row = 0; row < 200; ++row) {
    std::string_view rest = table.row;
    Index place = 0;
    for (std::size_t open = 0; (open = rest.find('{')) != std::string_view::npos;) {
      const std::size_t close = rest.find('}', open);
      text.append(rest.substr(0, open))
          .append(made_up_cell(rest.substr(open + 1, close - open - 1), row, ++place));
      rest.remove_prefix(close + 1);
    }
    text.append(rest).append("\n");
  }
  return text + "\n";
}

std::vector<PublicTable> tables_without_headers() {
  const std::string adult =
      "{i}, {State-gov/Private/Self-emp-inc~?}, {i}000, {Bachelors/11th/7th-8th}, {i}, "
      "{Male/Female}, {United-States/Cuba~?}, ";
  return {
      {"iris.data", "", "{f},{f},{f},{f},{Iris-setosa/Iris-versicolor/Iris-virginica}", "", "5", 4,
       3},
      {"adult.data", "", adult + "{<=50K/>50K}", "", "8", 15, 2},
      {"adult.test", "|1x3 Cross validator\n", adult + "{<=50K./>50K.}", "", "8", 15, 2},
      {"housing.data", "", " 0.{i}  {f}   {f}  {0/1}" + times(9, "  {f}") + "  {f}", "", "14", 13,
       0},
      {"auto-mpg.data", "",
       "{f}   {4/6/8}   {f}      {f~?}      {i}.      {f}   {i}  {1/2/3}\t\"ford model {n}\"", "1",
       "1", 7, 0},
      {"breast-cancer-wisconsin.data", "",
       "1000{i}" + times(5, ",{1/5/10}") + ",{1/10~?},{1/3},{1/2},{1/7},{2/4}", "", "11", 10, 2},
      {"wdbc.data", "", "842{i},{M/B}" + times(30, ",{f}"), "2", "2", 31, 2},
      {"wine.data", "", "{1/2/3}" + times(11, ",{f}") + ",.{i},{i}", "1", "1", 13, 3},
      {"abalone.data", "", "{M/F/I}" + times(7, ",{f}") + ",{i}", "", "9", 10, 0},
      {"agaricus-lepiota.data", "", "{p/e},{x/b/s},{s/y},{n/y/w},{t/f},{e/c~?},p,{u/g/m}", "1", "1",
       17, 2},
      {"pima-indians-diabetes.data", "", times(5, "{i},") + "{f},{f},{i},{0/1}", "", "9", 8, 2},
      {"processed.cleveland.data", "", times(11, "{i}.0,") + "{0.0/1.0~?},{3.0/7.0~?},{0/1/2/3/4}",
       "", "14", 13, 5},
      {"car.data", "",
       "{vhigh/low},{high/med},{2/3/4/5more},{2/4/more},{small/big},{unacc/acc/good}", "", "6", 13,
       3},
      {"crx.data", "", "{b/a~?},{f~?},{f},{u/y},{t/f},00{i},{i},{+/-}", "", "8", 11, 2},
      {"glass.data", "", "{n}" + times(9, ",{f}") + ",{1/2/3/5/6/7}", "", "11", 9, 6},
      {"seeds_dataset.txt", "", "{f}\t{f}{\t~\t\t}" + times(5, "{f}\t") + "{1/2/3}", "", "8", 7,
       3}};
}

std::vector<PublicTable> tables_with_headers() {
  return {
      {"titanic.csv",
       "PassengerId,Survived,Pclass,Name,Sex,Age,SibSp,Parch,Ticket,Fare,Cabin,Embarked\n",
       "{n},{0/1},{1/2/3},\"Doe, Mr. \"\"No. {n}\"\"\",{male/female},{f~},{0/1},{0/2},{i~code},{f},"
       "{code~},{S/C/Q~}",
       "Survived", "Survived", 11, 2},
      {"winequality-red.csv", "\"fixed acidity\";\"volatile acidity\";\"pH\";\"quality\"\n",
       "{f};{f};{f};{3/4/5/6/7/8}", "", "quality", 3, 6},
      {"penguins.csv", "species,island,bill_length_mm,body_mass_g,sex,year\n",
       "{Adelie/Gentoo/Chinstrap},{Torgersen/Dream},{f~NA},{i~NA},{male/female~NA},{2007/2008}",
       "species", "species", 8, 3},
      {"mtcars.csv", "\"\",\"mpg\",\"cyl\",\"wt\",\"am\"\n",
       "\"Mazda RX{n}\",{f},{4/6/8},{f},{0/1}", "mpg", "mpg", 3, 0},
      {"mtcars.txt", "\"mpg\" \"cyl\" \"wt\" \"am\"\n", "\"Mazda RX{n}\" {f} {4/6/8} {f} {0/1}",
       "mpg", "mpg", 3, 0},
      {"diamonds.csv", "\"\",\"carat\",\"cut\",\"color\",\"price\",\"x\"\n",
       R"("{n}",{f},"{Ideal/Very Good/Fair}","{D/E}",{i},{f})", "price", "price", 7, 0},
      {"california_housing.csv",
       "longitude,latitude,total_bedrooms,median_house_value,ocean_proximity\n",
       "-{f},{f},{i~},4{i}00.0,{NEAR BAY/<1H OCEAN/INLAND}", "median_house_value",
       "median_house_value", 6, 0},
      {"bank.csv", "\"age\";\"job\";\"balance\";\"pdays\";\"y\"\n",
       R"({i};"{admin./blue-collar/unknown}";-{i};{-1~i};"{no/yes}")", "", "y", 6, 2},
      {"mnist_train.csv", "label" + numbered_names(784, "pixel") + "\n",
       "{0/1/2/3/4/5/6/7/8/9}" + times(392, ",0,{i}"), "", "label", 784, 10},
      {"telco_churn.csv", "customerID,gender,tenure,MultipleLines,TotalCharges,Churn\r\n",
       "{i}-VHVE{n}G,{Female/Male},{i},{No/Yes/No phone service},{f~ },{No/Yes}\r", "", "Churn", 7,
       2},
      {"ames_train.csv", "Id,MSZoning,LotFrontage,Alley,HouseStyle,MasVnrType,1stFlrSF,SalePrice\n",
       "{n},{RL/C (all)},{i~NA},{NA~Grvl},{1Story/1.5Fin/SLvl},{None/Stone~NA},{i},2{i}00", "",
       "SalePrice", 12, 0},
      {"wdbc_kaggle.csv", "\"id\",\"diagnosis\",\"radius_mean\",\"concave points_mean\",\n",
       "842{i},{M/B},{f},{f}", "diagnosis", "diagnosis", 2, 2}};
}

TEST(PublicTables, EachFormGivesItsRowsFeaturesTargetAndClasses) {
  const TempFolder folder;
  for (const auto& tables : {tables_without_headers(), tables_with_headers()}) {
    for (const PublicTable& table : tables) {
      SCOPED_TRACE(table.name);
      write_file(folder / table.name, made_up_text(table));
      const DataRequest request{folder / table.name, "", table.target_option};
      DataInfo info;
      EXPECT_NO_THROW(info = describe_data(request));
      EXPECT_EQ(std::tuple(info.train_examples + info.test_examples, info.channels, info.target,
                           info.classes),
                std::tuple(200, table.features, table.target, table.classes));
    }
  }
}

}  // namespace
}  // namespace mantissa::test
