// Surfaces with a quiet border: one that holds things, and one that is pressed.
#pragma once

#include <QAbstractButton>

namespace mantissa::ui {

class Card : public QWidget {
 public:
  using QWidget::QWidget;

 protected:
  void paintEvent(QPaintEvent* event) override;
};

/// A button with a title and a sentence, both of which wrap.
class Tile final : public QAbstractButton {
 public:
  /// `icon_name` may be empty.
  Tile(const QString& name, std::string_view icon_name, const QString& title,
       const QString& sentence);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
};

}  // namespace mantissa::ui
