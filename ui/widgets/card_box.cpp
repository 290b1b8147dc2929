#include "ui/widgets/card_box.hpp"

#include <QDialog>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {
namespace {

class CardDialog final : public QDialog {
 public:
  explicit CardDialog(QWidget* parent)
      : QDialog(parent), title_(new QLineEdit), problem_(plain_label("problem", this)) {
    setWindowTitle("Add a card");
    setObjectName("card_dialog");
    QLabel* advice = plain_label("advice", this);
    advice->setText(
        "Give the maker's dense peak rates with sums in FP32; the last three are those of tensor "
        "cores. The card is kept in " +
        to_qt(user_cards_file().string()));
    title_->setObjectName("card_title");
    auto* form = new QFormLayout(this);
    form->addRow(advice);
    form->addRow("Name", title_);
    for (const CardFigure& figure : card_figures()) {
      auto* box = new QDoubleSpinBox;
      box->setObjectName(figure.column);
      box->setRange(0, 1e6);
      if (!figure.is_needed)
        box->setSpecialValueText(figure.field == &CardSpec::fp64_tflops ? "1/64 of FP32" : "none");
      form->addRow(figure.title, box);
    }
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
    buttons->button(QDialogButtonBox::Save)->setObjectName("save_card");
    show_as_error(*problem_, true);
    form->addRow(problem_);
    form->addRow(buttons);
    connect(buttons, &QDialogButtonBox::accepted, this, &CardDialog::save);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  }

  /// Of small letters, digits and hyphens, so that it can be typed after --gpu.
  std::string name() const {
    QString words = title_->text().toLower();
    for (QChar& letter : words) letter = letter.isLetterOrNumber() ? letter : QChar(' ');
    return words.simplified().replace(' ', '-').toStdString();
  }

 private:
  void save() {
    try {
      CardSpec card{name(), title_->text().trimmed().toStdString()};
      if (card.name.empty()) throw InputError("The card needs a name.");
      for (const CardFigure& figure : card_figures()) {
        card.*figure.field = findChild<QDoubleSpinBox*>(figure.column)->value();
        if (figure.is_needed && card.*figure.field == 0)
          throw InputError(std::string(figure.title) + " cannot be 0.");
      }
      card.tensor_cores = card.tf32_tflops + card.fp16_tflops + card.bf16_tflops > 0;
      add_card(card);
      accept();
    } catch (const std::exception& error) {
      problem_->setText(to_qt(error.what()));
    }
  }

  QLineEdit* title_;
  QLabel* problem_;
};

}  // namespace

CardBox::CardBox(QStringList others) : others_(std::move(others)) {
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  setMaxVisibleItems(20);
  read_cards();
  connect(this, &QComboBox::currentIndexChanged, this, [this](int index) {
    if (index == count() - 1) {
      ask_for_card();
      return;
    }
    last_chosen_ = index;
    Q_EMIT chosen();
  });
}

std::optional<CardSpec> CardBox::card() const {
  const auto found = std::find_if(cards_.begin(), cards_.end(),
                                  [&](const CardSpec& each) { return each.name == name(); });
  return found == cards_.end() ? std::nullopt : std::optional(*found);
}

void CardBox::set_name(const std::string& name) {
  const QString wanted = to_qt(lower_case(name));
  if (name.empty()) {
    setCurrentIndex(0);
    return;
  }
  if (findData(wanted) < 0) read_cards();
  if (findData(wanted) < 0) insertItem(count() - 1, to_qt(name), wanted);
  setCurrentIndex(findData(wanted));
}

void CardBox::showPopup() {
  const QString problem = read_cards();
  if (problem.isEmpty()) {
    QComboBox::showPopup();
    return;
  }
  show_problem(this, problem);
}

QString CardBox::read_cards() {
  QString problem;
  try {
    cards_ = all_cards();
  } catch (const std::exception& error) {
    cards_ = built_in_cards();
    problem = to_qt(error.what());
  }
  const QSignalBlocker quiet(this);
  const QVariant kept = currentData();
  const QString kept_text = currentText();
  clear();
  addItems(others_);
  for (const CardSpec& each : cards_) addItem(to_qt(each.title), to_qt(each.name));
  if (kept.isValid() && findData(kept) < 0) addItem(kept_text, kept);
  addItem("Add a card…");
  if (kept.isValid()) last_chosen_ = findData(kept);
  setCurrentIndex(last_chosen_);
  return problem;
}

void CardBox::ask_for_card() {
  const QSignalBlocker quiet(this);
  setCurrentIndex(last_chosen_);
  auto* dialog = new CardDialog(this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &QDialog::accepted, this, [=, this] {
    read_cards();
    set_name(dialog->name());
    Q_EMIT chosen();  // It may have replaced the one that was chosen.
  });
  dialog->open();
}

}  // namespace mantissa::ui
