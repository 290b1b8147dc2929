#include "ui/widgets/grid_form.hpp"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpression>
#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

template <class Parse>
auto values_in(const QLineEdit& edit, const Parse& parse, std::string_view wanted) {
  std::vector<typename std::invoke_result_t<Parse, std::string>::value_type> values;
  for (const QString& word :
       edit.text().split(QRegularExpression(R"([\s,;]+)"), Qt::SkipEmptyParts)) {
    const auto value = parse(word.toStdString());
    if (!value) {
      throw InputError(fmt::format("{} cannot be \"{}\". Use {}, between commas.",
                                   edit.accessibleName().toStdString(), word.toStdString(),
                                   wanted));
    }
    values.push_back(*value);
  }
  return values;
}

template <class Value>
void show_values(QLineEdit& edit, const std::vector<Value>& values) {
  edit.setText(to_qt(fmt::format("{}", fmt::join(values, ", "))));
}

}  // namespace

GridForm::GridForm(QWidget* start, QWidget* slurm) : equal_(new QComboBox) {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(0, 0, 0, 0);
  grid->setVerticalSpacing(1);
  batches_ = add_list("sweep_batch", "Batch", "32, 64, 128", 4);
  resolutions_ = add_list("sweep_resolution", "Resolution", "16, 32", 3);
  widths_ = add_list("sweep_width", "Width", "16, 64", 3);
  rates_ = add_list("sweep_lr", "Learning rate", "1e-4, 1e-3", 4);
  pipelines_ = add_list("sweep_pipeline", "Pipeline", "serial, cache-ram", 4);
  equal_->addItems({"steps", "images", "both"});
  add_column("sweep_equal", "Equal",
             "What different batches share. At equal images, a larger batch takes fewer steps: the "
             "length and the batch on the left give the number of images.",
             equal_, 0);
  connect(equal_, &QComboBox::currentIndexChanged, this, &GridForm::edited);
  connect(this, &GridForm::edited, this, [this] { images_ = 0; });
  for (QWidget* button : {slurm, start}) grid->addWidget(button, 1, grid->columnCount());
}

void GridForm::add_column(const QString& name, const QString& title, const QString& tooltip,
                          QWidget* control, int stretch) {
  auto& grid = dynamic_cast<QGridLayout&>(*layout());
  const int column = grid.count() / 2;
  control->setObjectName(name);
  control->setAccessibleName(title);
  control->setToolTip(as_tooltip(tooltip));
  grid.addWidget(new QLabel(title), 0, column);
  grid.addWidget(control, 1, column);
  grid.setColumnStretch(column, stretch);
}

QLineEdit* GridForm::add_list(const QString& name, const QString& title, const QString& example,
                              int stretch) {
  auto* edit = new QLineEdit;
  edit->setPlaceholderText("as on the left");
  add_column(name, title,
             QString("Values between commas, such as %1. Each trains in every ticked precision, on "
                     "every seed.")
                 .arg(example),
             edit, stretch);
  connect(edit, &QLineEdit::textChanged, this, &GridForm::edited);
  return edit;
}

Grid GridForm::grid() const {
  const auto word = [](const std::string& text) { return std::optional(text); };
  return {values_in(*batches_, parse_integer, "whole numbers"),
          values_in(*resolutions_, parse_integer, "whole numbers"),
          values_in(*widths_, parse_integer, "whole numbers"),
          values_in(*rates_, parse_double, "numbers with a decimal point"),
          values_in(*pipelines_, word, "names"),
          static_cast<Equal>(equal_->currentIndex()),
          images_};
}

void GridForm::set_grid(const Grid& grid) {
  show_values(*batches_, grid.batches);
  show_values(*resolutions_, grid.resolutions);
  show_values(*widths_, grid.widths);
  show_values(*rates_, grid.learning_rates);
  show_values(*pipelines_, grid.pipelines);
  equal_->setCurrentIndex(
      static_cast<int>(grid.images > 0 ? std::max(grid.equal, Equal::Images) : grid.equal));
  images_ = grid.images;
}

}  // namespace mantissa::ui
