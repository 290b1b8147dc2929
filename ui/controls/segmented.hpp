// A row of buttons, of which one is chosen.
#pragma once

#include <QWidget>

class QButtonGroup;
class QToolButton;

namespace mantissa::ui {

class Segmented final : public QWidget {
  Q_OBJECT

 public:
  explicit Segmented(Qt::Orientation orientation = Qt::Horizontal);

  QToolButton* add(const QString& name, const QString& text, const QString& tooltip);
  QToolButton& button(int place) const;
  int current() const;
  /// It emits nothing. A negative place chooses none.
  void set_current(int place);

 Q_SIGNALS:
  void chosen(int place);

 private:
  QButtonGroup* group_;
};

}  // namespace mantissa::ui
