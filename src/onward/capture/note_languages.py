"""Headings in other languages than English, by topic. Case, accents and marks do not count."""

PHRASES = {
    "tasks": """
        próximos pasos, siguientes pasos, pasos siguientes, próximo paso, siguiente paso, tareas,
        lo que sigue, lo que falta, qué sigue, pendiente, pendientes, tareas pendientes,
        por hacer, próximos passos, próximas etapas, tarefas, tarefas pendentes, pendências,
        a fazer, o que falta, prochaines étapes, prochaine étape, étapes suivantes, à faire,
        reste à faire, tâches, tâches restantes, nächste schritte, nächster schritt,
        weitere schritte, aufgaben, zu tun, offene aufgaben, offene punkte, zu erledigen,
        prossimi passi, prossimi passaggi, da fare, attività, cose da fare, volgende stappen,
        vervolgstappen, taken, te doen, nästa steg, att göra, następne kroki, kolejne kroki,
        zadania, do zrobienia, sonraki adımlar, yapılacaklar, görevler, следующие шаги,
        дальнейшие шаги, задачи, что дальше, осталось сделать, что осталось, наступні кроки,
        завдання, langkah selanjutnya, langkah berikutnya, tugas, bước tiếp theo,
        các bước tiếp theo, việc cần làm, الخطوات التالية, المهام, अगले कदम, अगले चरण,
        次に行うこと, 次にやること, 次にすること, 次のステップ, 次の手順, 次の作業,
        次のアクション, 次のタスク, やること, タスク, 残タスク, 残作業, 残りのタスク, 残りの作業,
        今後の作業, 今後の予定, 下一步, 下一步计划, 下一步工作, 后续步骤, 后续工作, 待办,
        待办事项, 任务, 剩余任务, 剩余工作, 後續步驟, 待辦, 待辦事項, 任務, 다음 단계, 다음 작업,
        할 일, 남은 작업
    """,
    "doneTasks": """
        tareas completadas, tareas hechas, tarefas concluídas, tâches terminées,
        erledigte aufgaben, attività completate, выполненные задачи, 完了したタスク, 已完成任务,
        已完成任務, 완료된 작업
    """,
    "constraints": """
        restricciones, reglas, restrições, regras, contraintes, règles, einschränkungen, vorgaben,
        randbedingungen, rahmenbedingungen, regeln, vincoli, regole, randvoorwaarden, beperkingen,
        regels, ograniczenia, zasady, kısıtlamalar, kısıtlar, kurallar, ограничения, правила,
        обмеження, batasan, ràng buộc, القيود, 制約, 制約事項, 制約条件, ルール, 约束, 约束条件,
        限制, 限制条件, 规则, 約束條件, 限制條件, 規則, 제약, 제약 조건, 제약 사항, 규칙
    """,
    "mustNot": """
        no hacer, qué no hacer, não fazer, o que não fazer, à ne pas faire, nicht tun,
        da non fare, niet doen, нельзя, чего не делать, 禁止事項, やってはいけないこと, 禁止事项,
        금지 사항
    """,
    "decisions": """
        decisiones, decisiones tomadas, decisión, decisões, decisões tomadas, decisão,
        décisions prises, entscheidungen, entscheidung, getroffene entscheidungen, decisioni,
        decisioni prese, beslissingen, besluiten, beslut, decyzje, kararlar, решения, решение,
        принятые решения, рішення, keputusan, quyết định, القرارات, निर्णय, 決定, 決定事項,
        決めたこと, 决定, 决策, 已做决定, 決策, 결정, 결정 사항
    """,
    "ruledOut": """
        qué falló, lo que falló, lo que no funcionó, qué no funcionó, intentos fallidos,
        descartado, o que falhou, o que não funcionou, ce qui a échoué, ce qui n'a pas fonctionné,
        ce qui n'a pas marché, pistes écartées, was nicht funktioniert hat,
        was fehlgeschlagen ist, fehlversuche, verworfen, cosa non ha funzionato,
        tentativi falliti, wat niet werkte, co nie zadziałało, что не сработало,
        что не получилось, що не спрацювало, 失敗したこと, うまくいかなかったこと, 失败的尝试,
        失败尝试, 失敗的嘗試, 실패한 시도, 실패한 것
    """,
    "openQuestions": """
        preguntas, preguntas abiertas, preguntas pendientes, dudas, decisiones pendientes,
        perguntas, perguntas em aberto, questões em aberto, dúvidas, questions ouvertes,
        questions en suspens, fragen, offene fragen, domande, domande aperte, questioni aperte,
        vragen, open vragen, öppna frågor, pytania, otwarte pytania, açık sorular, вопросы,
        открытые вопросы, відкриті питання, pertanyaan terbuka, câu hỏi mở, أسئلة مفتوحة, 質問,
        未解決の質問, 未解決の問題, 未決事項, 確認事項, 待解决问题, 待确认问题, 未解决的问题,
        未决问题, 开放问题, 待解決問題, 질문, 미해결 질문, 열린 질문
    """,
    "objective": """
        objetivo, objetivos, objectif, objectifs, ziel, ziele, obiettivo, doel, cel, amaç, hedef,
        цель, мета, tujuan, mục tiêu, الهدف, 目的, 目標, ゴール, 目标, 목표, 목적
    """,
    "summary": """
        estado, estado actual, resumen, estado atual, resumo, état, état actuel,
        où en est le travail, stand, aktueller stand, zusammenfassung, stato, stato attuale,
        riepilogo, huidige status, samenvatting, obecny stan, podsumowanie, mevcut durum, özet,
        статус, текущее состояние, текущий статус, поточний стан, 現状, 現在の状況, 現在の状態,
        概要, 当前状态, 当前进展, 现状, 目前狀態, 摘要, 현재 상태, 현재 상황, 요약
    """,
    "untitled": """
        traspaso, nota de traspaso, passation, note de passation, übergabe, übergabenotiz,
        передача, 引き継ぎ, 引き継ぎメモ, 交接, 交接文档, 交接说明, 인수인계
    """,
    "aside": """
        archivos, notas, referencias, contexto, arquivos, fichiers, remarques, contexte, dateien,
        notizen, hinweise, kontext, файлы, заметки, ссылки, контекст, ファイル, 関連ファイル,
        メモ, 備考, 参考, 背景, 文件, 相关文件, 备注, 파일, 참고
    """,
    "why": """
        motivo, razón, por qué, raison, pourquoi, grund, begründung, причина, 理由, 原因, 이유
    """,
    "done": """
        hecho, hechas, completado, completadas, feito, concluído, fait, terminé, erledigt, fatto,
        completato, klaar, zrobione, сделано, готово, выполнено, 完了, 完了済み, 已完成, 완료
    """,
    "in_progress": """
        en curso, en progreso, em andamento, en cours, in arbeit, in corso, w toku, в работе,
        в процессе, 進行中, 作業中, 进行中, 진행 중
    """,
    "blocked": """
        bloqueado, bloqueadas, bloqué, blockiert, bloccato, заблокировано, 保留, 阻塞, 보류
    """,
}
