// The manual and the glossary, from inside the program.
#pragma once

#include <QDialog>

class QLineEdit;
class QListWidget;
class QTextBrowser;

namespace mantissa::ui {

class HelpWindow final : public QDialog {
  Q_OBJECT

 public:
  explicit HelpWindow(QWidget* parent);

  /// As the manual links to it, such as `window.md#figures`.
  void open_page(const QString& link);

 private:
  void style_page();
  void search();

  QLineEdit* search_;
  QListWidget* pages_;
  QTextBrowser* browser_;
  QString page_;
};

}  // namespace mantissa::ui
