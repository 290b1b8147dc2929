#include "ui/widgets/snippet_dialog.hpp"

#include <QBoxLayout>
#include <QClipboard>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>

#include "core/experiments/snippet.hpp"
#include "ui/widgets/plain_text.hpp"

namespace mantissa::ui {

SnippetDialog::SnippetDialog(const std::vector<Offer>& offers, QWidget* parent) : QDialog(parent) {
  setWindowTitle("Export code");
  auto* recipe = new QComboBox;
  recipe->setObjectName("snippet_recipe");
  recipe->setAccessibleName("Recipe");
  for (const Offer& offer : offers) recipe->addItem(to_qt(offer.label));
  auto* framework = new QComboBox;
  framework->setObjectName("framework");
  framework->setAccessibleName("Framework");
  framework->addItems({"PyTorch", "Keras"});
  auto* code = new QPlainTextEdit;
  code->setObjectName("code");
  code->setReadOnly(true);
  code->setLineWrapMode(QPlainTextEdit::NoWrap);
  code->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  QPushButton* copy = buttons->addButton("Copy to clip&board", QDialogButtonBox::ActionRole);
  copy->setObjectName("copy_code");

  auto* row = new QHBoxLayout;
  row->addWidget(recipe, 1);
  row->addWidget(framework);
  auto* column = new QVBoxLayout(this);
  column->addLayout(row);
  column->addWidget(code);
  column->addWidget(buttons);
  resize(780, 520);

  const auto show_code = [=] {
    const Offer& offer = offers.at(recipe->currentIndex());
    code->setPlainText(to_qt(snippet_for(static_cast<Framework>(framework->currentIndex()),
                                         offer.recipe, offer.settings)));
  };
  for (QComboBox* box : {recipe, framework})
    connect(box, &QComboBox::currentIndexChanged, this, show_code);
  connect(copy, &QPushButton::clicked, this,
          [=] { QGuiApplication::clipboard()->setText(code->toPlainText()); });
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  show_code();
}

}  // namespace mantissa::ui
