#include "ui/setup/grid_form.hpp"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpression>
#include <QVBoxLayout>
#include <fmt/core.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "ui/controls/flow_layout.hpp"
#include "ui/controls/plain_text.hpp"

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

GridForm::GridForm() : equal_(new QComboBox) {
  new FlowLayout(this, 10);
  batches_ = add_list("sweep_batch", "Batch", "32, 64, 128");
  resolutions_ = add_list("sweep_resolution", "Resolution", "16, 32");
  widths_ = add_list("sweep_width", "Width", "16, 64");
  rates_ = add_list("sweep_lr", "Learning rate", "1e-4, 1e-3");
  pipelines_ = add_list("sweep_pipeline", "Pipeline", "prefetch");
  equal_->addItems({"steps", "images", "both"});
  add_column("sweep_equal", "Equal",
             "What different batches share. At equal images, a larger batch takes fewer steps: the "
             "length and the batch of the set-up give the number of images.",
             equal_);
  connect(equal_, &QComboBox::currentIndexChanged, this, &GridForm::edited);
  connect(this, &GridForm::edited, this, [this] { images_ = 0; });
}

void GridForm::add_column(const QString& name, const QString& title, const QString& tooltip,
                          QWidget* control) {
  control->setObjectName(name);
  control->setAccessibleName(title);
  control->setToolTip(as_tooltip(tooltip));
  control->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  auto* both = new QWidget;
  auto* column = new QVBoxLayout(both);
  column->setContentsMargins({});
  column->setSpacing(tight_gap / 2);
  column->addWidget(muted_label("", Type::Small, title));
  column->addWidget(control);
  layout()->addWidget(both);
}

QLineEdit* GridForm::add_list(const QString& name, const QString& title, const QString& example) {
  auto* edit = new QLineEdit;
  edit->setPlaceholderText("e.g. " + example);
  add_column(name, title,
             QString("Values between commas, such as %1. Each trains in every ticked precision, on "
                     "every seed.")
                 .arg(example),
             edit);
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
